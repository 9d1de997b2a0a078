create table if not exists charge (slot bigint not null, customer integer not null);
create table if not exists invoice (slot bigint not null, customer integer not null);
create table if not exists shop_order (id varchar(36) primary key, reminded boolean not null);
