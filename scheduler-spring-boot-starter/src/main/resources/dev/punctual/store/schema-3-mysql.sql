-- Brings the tables of Punctual's durable jobs from version 2 to version 3, for MariaDB and MySQL.
-- Nodes of 0.3.0 go on working, and can still start: punctual_version keeps its number for them.

alter table punctual_job_state
  add column dismissed mediumtext,
  add column early_successes mediumtext,
  add column rerun_has_turn boolean,
  add column lapse varchar(64),
  add column run_limit varchar(64),
  add column resumed_at bigint,
  add column due_at bigint,
  add column concern integer,
  add column slots_to_repair bigint,
  add column askers mediumtext,
  add index punctual_job_limits (run_limit),
  add index punctual_job_due (application, kind, family, due_at),
  add index punctual_job_concerns (application, family, concern);

alter table punctual_node add column store_version integer;
alter table punctual_node add column address varchar(64);
alter table punctual_node add column progress mediumtext;
alter table punctual_group add column waiter varchar(200);
alter table punctual_job_run add column requested_by varchar(255);

create table if not exists punctual_checkpoint (
  job_id varchar(64) not null,
  slot bigint not null,
  run_number bigint not null,
  content varchar(4000) not null,
  primary key (job_id, slot)
) engine = InnoDB character set utf8mb4 collate utf8mb4_bin;

create table if not exists punctual_job_change (
  job_id varchar(64) not null,
  revision bigint not null,
  place integer not null,
  changed_at bigint not null,
  action varchar(32) not null,
  user_name varchar(255),
  detail varchar(1100),
  primary key (job_id, revision, place)
) engine = InnoDB character set utf8mb4 collate utf8mb4_bin;
