"""asyncpg, which prepares every statement, looks up each type by its OID, and speaks only binary."""

import asyncio
import datetime
from decimal import Decimal

import asyncpg

INSERT = "INSERT INTO orders (tenant, id, status, history, last, total) VALUES ($1, $2, $3, $4, $5, $6)"


def order(number):
    status = ("new", "paid", "sent")[number % 3]
    return number % 12, number, status, ["new", status], (status, datetime.date(2026, 1, 1)), Decimal(number) / 4


async def work(db):
    await db.executemany(INSERT, [order(number) for number in range(36)])
    try:
        await db.executemany(INSERT, [order(number) for number in (40, 41, 42, 3)])
    except asyncpg.UniqueViolationError as error:
        print(error.constraint_name, await db.fetchval("SELECT max(id) FROM orders"))

    columns = ["tenant", "id", "status", "history", "last", "total"]
    print(await db.copy_records_to_table("orders", records=map(order, range(50, 62)), columns=columns))
    print(await db.fetch("SELECT status, array_agg(last ORDER BY id) FROM orders GROUP BY 1 ORDER BY 1"))
    print(
        await db.fetch(
            "SELECT id FROM orders WHERE history = $1 AND tenant = ANY ($2) ORDER BY 1", ["new", "paid"], [1, 4]
        )
    )
    print(await db.fetchrow("SELECT o FROM orders o ORDER BY id DESC"))

    async with db.transaction(isolation="repeatable_read", readonly=True):
        print([row async for row in db.cursor("SELECT id, last FROM orders ORDER BY id", prefetch=9)])
    async with db.transaction():
        print(await db.execute("UPDATE orders SET total = 0 WHERE status = $1", "sent"))
        inner = db.transaction()
        await inner.start()
        print(await db.execute("DELETE FROM orders"))
        await inner.rollback()
    try:
        await db.execute("SELECT pg_sleep(30) FROM orders", timeout=0.2)
    except asyncio.TimeoutError:
        print(await db.fetchval("SELECT sum(total) FROM orders"))


async def main():
    async with asyncpg.create_pool(min_size=2, max_size=2) as pool:
        async with pool.acquire() as db:
            await work(db)
        reads = [pool.fetch("SELECT * FROM orders WHERE tenant = $1 ORDER BY id", tenant) for tenant in range(12)]
        print(*await asyncio.gather(*reads), sep="\n")
    print("done")


asyncio.run(main())
