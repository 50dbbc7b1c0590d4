from django.db import migrations, models


def named(model):
    fields = [("id", models.BigAutoField(primary_key=True)), ("name", models.CharField(max_length=20, unique=True))]
    return migrations.CreateModel(model, fields)


class Migration(migrations.Migration):
    operations = [
        named("Genre"),
        named("Branch"),
        migrations.CreateModel(
            "Book",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("branch", models.ForeignKey("Branch", models.CASCADE)),
                ("genre", models.ForeignKey("Genre", models.SET_NULL, null=True)),
                ("isbn", models.CharField(max_length=20)),
                ("name", models.CharField(max_length=50)),
            ],
        ),
    ]
