from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("library", "0002_stock")]
    operations = [
        migrations.RenameField("Book", "name", "title"),
        migrations.AlterField("Book", "title", models.CharField(max_length=200, db_index=True)),
        migrations.AlterField("Book", "isbn", models.CharField(max_length=20, unique=True)),
        migrations.AddField("Book", "copies", models.PositiveIntegerField(default=1)),
        migrations.AddField("Book", "details", models.JSONField(default=dict)),
    ]
