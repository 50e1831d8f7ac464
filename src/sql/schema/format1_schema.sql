-- The formats that these tables have had. The highest is the present one.
CREATE TABLE hotrow_schema (
  version INTEGER NOT NULL PRIMARY KEY
);
