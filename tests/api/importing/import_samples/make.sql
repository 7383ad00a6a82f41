-- Writes the postgres-* samples: psql -f make.sql
SET timezone = 'Europe/Amsterdam';
CREATE TEMP TABLE sample (
  id text, note text, zip text, count bigint, weight float8, price numeric, ok boolean, day date,
  at timestamptz
);
INSERT INTO sample VALUES
  ('a', E'tab\there\r\nand C:\\new', '01234', 9007199254740993, 0.1::float8 + 0.2, 12.50, true,
   '2024-01-31', '2024-01-31 14:30:00.123456Z'),
  ('b', '', '12345', NULL, '-0', 1, false, NULL, '1900-01-01 00:00:00Z'),
  ('c', NULL, NULL, -9223372036854775808, 'NaN', NULL, NULL, '1969-12-31', NULL),
  ('d', ' padded ', 'NA', 0, '-Infinity', 0.001, true, '2024-02-01', '2024-07-01 00:00:00Z'),
  ('e', '"quoted"', '\N', 1, 1e300, 1234.567, false, '2024-02-02', '1969-12-31 23:59:59.5Z');
\copy sample TO 'postgres-copy.csv' (FORMAT csv, HEADER)
\copy sample TO 'postgres-copy.txt' (HEADER)
\copy sample TO 'postgres-copy-no-header.txt'
\copy sample TO 'postgres-copy-force-quote.csv' (FORMAT csv, HEADER, FORCE_QUOTE (id, note, zip))
