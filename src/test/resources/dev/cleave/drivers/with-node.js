// node-postgres, which sends every parameter as text and of no type.
const { Pool } = require("pg");
const Cursor = require("pg-cursor");

const print = (value) => console.log(JSON.stringify(value));

async function work(db) {
  const insert = {
    name: "insert",
    text: "INSERT INTO orders (tenant, id, status, history, placed, note) VALUES ($1, $2, $3, $4, $5, $6)",
  };
  await db.query("BEGIN");
  for (let id = 0; id < 36; id++) {
    await db.query(insert, [id % 12, id, id % 2 ? "paid" : "sent", ["new", null], new Date(id * 1e9), { id }]);
  }
  await db.query("COMMIT");
  await db.query(insert, [5, 5, "new", null, null, null]).catch((error) => print([error.code, error.constraint]));

  print((await db.query("SELECT * FROM orders WHERE tenant = ANY ($1) ORDER BY id", [[1, 2, 3]])).rows);
  const several = await db.query(
    "UPDATE orders SET total = id; SELECT status, avg(total) FROM orders GROUP BY 1 ORDER BY 1",
  );
  print(several.map(({ command, rowCount, rows }) => [command, rowCount, rows]));

  const cursor = db.query(new Cursor("SELECT id FROM orders WHERE placed > $1 ORDER BY id", [new Date(5e9)]));
  print([await cursor.read(7), await cursor.read(7)]);
  await cursor.close();
}

async function main() {
  const pool = new Pool({ max: 3 });
  const db = await pool.connect();
  await work(db);
  db.release();
  const reads = [0, 1, 2, 3, 4, 5].map((tenant) =>
    pool.query("SELECT max(id) FROM orders WHERE tenant = $1", [tenant]),
  );
  print((await Promise.all(reads)).map(({ rows }) => rows));
  await pool.end();
  console.log("done");
}

main();
