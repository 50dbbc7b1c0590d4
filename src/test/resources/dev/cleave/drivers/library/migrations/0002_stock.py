from django.db import migrations


def stock(apps, schema_editor):
    genre = apps.get_model("library", "Genre").objects.create(name="poetry")
    for number in range(1, 13):
        branch = apps.get_model("library", "Branch").objects.create(id=number, name=f"branch {number}")
        for copy in range(3):
            branch.book_set.create(isbn=f"{number}-{copy}", name=f"Book {copy}", genre=genre if copy else None)


class Migration(migrations.Migration):
    dependencies = [("library", "0001_initial")]
    operations = [migrations.RunPython(stock, migrations.RunPython.noop)]
