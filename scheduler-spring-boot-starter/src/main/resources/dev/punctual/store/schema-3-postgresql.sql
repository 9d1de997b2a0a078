-- Brings the tables of Punctual's durable jobs from version 2 to version 3, for PostgreSQL.
-- Nodes of 0.3.0 go on working, and can still start: punctual_version keeps its number for them.

-- Ids are ASCII and begin alike. Compared by a language's rules, they would double the cost of a run.
-- This builds both primary keys anew, so it comes before anything that locks the nodes' leases.
alter table punctual_job_state
  alter column id type varchar(64) collate "C",
  alter column kind type varchar(16) collate "C";
alter table punctual_job_run alter column job_id type varchar(64) collate "C";

alter table punctual_job_state
  add column if not exists dismissed text,
  add column if not exists early_successes text,
  add column if not exists rerun_has_turn boolean,
  add column if not exists lapse varchar(64),
  add column if not exists run_limit varchar(64),
  add column if not exists resumed_at bigint,
  add column if not exists due_at bigint,
  add column if not exists concern integer,
  add column if not exists slots_to_repair bigint,
  add column if not exists askers text;

create index if not exists punctual_job_announced on punctual_job_state (changed_by, change_number) where changed_by is not null;
drop index if exists punctual_job_changes;
create index if not exists punctual_job_limits on punctual_job_state (run_limit) where run_limit is not null;
create index if not exists punctual_job_due on punctual_job_state (application, kind, family, due_at);
create index if not exists punctual_job_concerns on punctual_job_state (application, family, concern) where concern is not null;

alter table punctual_node add column if not exists store_version integer;
alter table punctual_node add column if not exists address varchar(64);
alter table punctual_node add column if not exists progress text;
alter table punctual_group add column if not exists waiter varchar(200);
alter table punctual_job_run add column if not exists requested_by varchar(255);

create table if not exists punctual_checkpoint (
  job_id varchar(64) collate "C" not null,
  slot bigint not null,
  run_number bigint not null,
  content varchar(4000) not null,
  primary key (job_id, slot)
);

create table if not exists punctual_job_change (
  job_id varchar(64) collate "C" not null,
  revision bigint not null,
  place integer not null,
  changed_at bigint not null,
  action varchar(32) not null,
  user_name varchar(255),
  detail varchar(1100),
  primary key (job_id, revision, place)
);
