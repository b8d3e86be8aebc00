-- The tables that the examples expect on the connection shop, in PostgreSQL.
create table customers (id integer primary key, name text not null);
create table orders (
  id integer primary key,
  customer_id integer not null,
  email text not null,
  total numeric(12, 2) not null,
  updated_at timestamptz not null default now()
);
create table customer_totals (customer_id integer primary key, name text not null, orders integer not null, total numeric(14, 2) not null);
create table accounts (id integer primary key, name varchar(40) not null, city text);
create table contacts (id integer primary key, first_name text not null, phone text);
create table partner_orders (id bigint primary key, email text not null, total numeric(12, 2) not null, placed_on date not null, segment text);
