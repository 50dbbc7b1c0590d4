from django.db import models


class Genre(models.Model):
    name = models.CharField(max_length=20, unique=True)


class Branch(models.Model):
    name = models.CharField(max_length=20, unique=True)


class Book(models.Model):
    branch = models.ForeignKey(Branch, models.CASCADE)
    genre = models.ForeignKey(Genre, models.SET_NULL, null=True)
    isbn = models.CharField(max_length=20, unique=True)
    title = models.CharField(max_length=200, db_index=True)
    copies = models.PositiveIntegerField(default=1)
    details = models.JSONField(default=dict)
