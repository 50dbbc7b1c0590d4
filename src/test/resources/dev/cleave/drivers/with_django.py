"""Django's migrations and ORM. It prints no generated id, since those differ from one PostgreSQL's."""

import sys

import django
from django.conf import settings
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.db.models import Count, Exists, F, Max, OuterRef, Subquery, Sum, Window
from django.db.models.functions import Rank


def work():
    from library.models import Book, Branch, Genre

    books = Book.objects.order_by("isbn")
    Book.objects.bulk_create(Book(branch_id=n, isbn=f"new-{n}", title="New", details={"n": n}) for n in range(1, 13))
    book = Book.objects.get(isbn="3-1")
    book.copies = 4
    book.save()
    print(Book.objects.filter(title="Book 2").update(copies=F("copies") + F("branch_id")))
    print(Book.objects.get_or_create(isbn="5-0", defaults={"branch_id": 6})[1])
    print(Book.objects.update_or_create(isbn="7-0", defaults={"copies": 9})[1])
    try:
        Book.objects.create(branch_id=2, isbn="1-1")
    except IntegrityError as error:
        print(error)
    with transaction.atomic():
        locked = list(books.select_for_update().filter(title="New")[:4])
        for each in locked:
            each.copies = 2
        Book.objects.bulk_update(locked, ["copies"])

    print([(b.isbn, b.branch.name, b.genre and b.genre.name) for b in books.select_related("branch", "genre")[5:12]])
    print([len(branch.book_set.all()) for branch in Branch.objects.order_by("id").prefetch_related("book_set")])
    print(list(Genre.objects.annotate(copies=Sum("book__copies")).values_list("name", "copies")))
    print(Book.objects.aggregate(Max("copies"), Count("title", distinct=True)))
    own = books.filter(branch=OuterRef("pk"))
    busy = Branch.objects.filter(Exists(own.filter(copies__gt=8))).annotate(first=Subquery(own.values("isbn")[:1]))
    print(list(busy.order_by("id").values_list("name", "first")))
    print(list(books.annotate(rank=Window(Rank(), order_by=F("copies").desc())).values_list("rank", flat=True)))
    print([each.isbn for each in books.filter(details__n__gte=3).iterator(chunk_size=4)])
    print(Branch.objects.filter(id__in=[2, 3]).delete(), Genre.objects.all().delete(), books.count())


settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}},
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "library"],
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    USE_TZ=True,
)
django.setup()
if sys.argv[1] == "migrate":
    call_command("migrate", "library", sys.argv[2])
else:
    call_command("migrate")
    work()
print("done")
