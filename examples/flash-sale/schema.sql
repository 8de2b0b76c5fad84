-- The key only makes a repeated delivery harmless. Nothing here stops an item from being sold twice,
-- so the audit would see that.
CREATE TABLE orders (buyer INTEGER, item INTEGER, PRIMARY KEY (buyer, item));
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, description TEXT, price INTEGER);
CREATE TABLE purchases (customer INTEGER, product INTEGER);
CREATE TABLE comments (id INTEGER PRIMARY KEY, product INTEGER, text TEXT);
CREATE INDEX comments_by_product ON comments (product);
CREATE TABLE reports (page INTEGER, revenue INTEGER);

WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000)
INSERT INTO products SELECT n, 'product ' || n, hex(randomblob(50)), 1 + n % 500 FROM numbers;

WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
INSERT INTO purchases SELECT abs(random() % 10000), 1 + abs(random() % 2000) FROM numbers;
