-- The tables that the examples expect on the connection warehouse, in MySQL or MariaDB.
create table customers (id integer primary key, name text not null);
create table orders (
  id integer primary key,
  customer_id integer not null,
  email text not null,
  total decimal(12, 2) not null,
  updated_at datetime(6) not null
);
create table leads (email varchar(254) primary key, name text not null, company text not null);
