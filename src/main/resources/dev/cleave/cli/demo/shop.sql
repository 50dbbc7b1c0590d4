CREATE TABLE products (
    id    int PRIMARY KEY,
    name  text NOT NULL UNIQUE,
    price numeric(8, 2) NOT NULL
);

CREATE TABLE stores (
    id      bigint PRIMARY KEY,
    name    text NOT NULL,
    balance numeric(12, 2) NOT NULL CHECK (balance >= 0)
);

CREATE TABLE payments (
    store_id bigint NOT NULL REFERENCES stores,
    id       int NOT NULL,
    payee    bigint NOT NULL,
    amount   numeric(8, 2) NOT NULL,
    PRIMARY KEY (store_id, id)
);

CREATE TABLE customers (
    store_id bigint NOT NULL REFERENCES stores,
    id       int NOT NULL,
    name     text NOT NULL,
    PRIMARY KEY (store_id, id)
);

CREATE TABLE orders (
    store_id    bigint NOT NULL,
    id          int NOT NULL,
    customer_id int NOT NULL,
    placed_on   date NOT NULL,
    PRIMARY KEY (store_id, id),
    FOREIGN KEY (store_id, customer_id) REFERENCES customers
);

CREATE TABLE items (
    store_id   bigint NOT NULL,
    order_id   int NOT NULL,
    line       int NOT NULL,
    product_id int NOT NULL REFERENCES products,
    quantity   int NOT NULL CHECK (quantity > 0),
    PRIMARY KEY (store_id, order_id, line),
    FOREIGN KEY (store_id, order_id) REFERENCES orders
);
