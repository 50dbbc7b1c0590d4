"""psycopg 3, and through it libpq's pipeline mode."""

import enum
import logging
from decimal import Decimal

import psycopg
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo, register_enum
from psycopg.types.json import Jsonb

# Whether it logs an aborted pipeline depends on when the error arrives.
logging.disable()

Status = enum.Enum("Status", "new paid sent")
INSERT = "INSERT INTO orders (tenant, id, status, history, total, note) VALUES (%b, %b, %b, %b, %b, %b)"


def order(number):
    return number % 12, number, Status(1 + number % 3), [Status.new, Status.sent], Decimal(number) / 4, Jsonb([number])


def pipelines(db):
    with db.pipeline():
        written = [db.execute(INSERT + " RETURNING id, history", order(n), binary=True) for n in range(40, 52)]
        counted = db.execute("SELECT count(*) FROM orders")
    print([cursor.fetchone() for cursor in written], counted.fetchone())

    # All up to a Sync is one transaction, whichever nodes it uses.
    try:
        with db.pipeline():
            for number in (60, 61, 62, 63, 5, 64):
                db.execute(INSERT, order(number))
    except psycopg.errors.UniqueViolation as error:
        print(error.diag.constraint_name, error.diag.message_detail)
    print(db.execute("SELECT max(id) FROM orders").fetchone())


def copies(db):
    with db.cursor().copy("COPY orders (tenant, id, status) FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int8", "int4", "status"])
        for number in range(100, 112):
            copy.write_row((number % 12, number, Status.paid))
    with db.cursor().copy("COPY (SELECT id, status FROM orders ORDER BY id DESC LIMIT 20) TO STDOUT BINARY") as copy:
        copy.set_types(["int4", "status"])
        print(list(copy.rows()))


with psycopg.connect(autocommit=True, prepare_threshold=2) as db:
    register_enum(EnumInfo.fetch(db, "status"), db, Status)
    register_composite(CompositeInfo.fetch(db, "step"), db)
    with db.transaction():
        db.cursor().executemany(INSERT, [order(number) for number in range(36)])
        print(db.execute("UPDATE orders SET last = (status, date '2026-01-01' + id)").rowcount)
    for tenant in range(12):
        print(db.execute("SELECT * FROM orders WHERE tenant = %s ORDER BY id", [tenant], binary=True).fetchall())
    print(db.execute("SELECT array_agg(status ORDER BY id) FROM orders", binary=True).fetchall())
    print(db.execute("SELECT count(*) FROM orders WHERE status = ANY (%b)", [[Status.paid, Status.sent]]).fetchall())
    pipelines(db)
    copies(db)
    with db.transaction(), db.cursor("pages", binary=True) as pages:
        pages.itersize = 7
        pages.execute("SELECT id, history FROM orders WHERE id > %s ORDER BY id", [30])
        print(list(pages))
    db.execute("LISTEN news")
    db.add_notify_handler(lambda notification: print(notification.payload))
    db.execute("NOTIFY news, 'heard'")
print("done")
