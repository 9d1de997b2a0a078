-- The tables of Punctual's durable jobs, version 2, for H2.
-- Times are milliseconds since 1970.

create table if not exists punctual_node (
  id varchar(64) not null primary key,
  application varchar(255) not null,
  name varchar(255) not null,
  version varchar(64) not null,
  worker boolean not null,
  beat bigint not null,
  renewed_at bigint not null,
  clock_error_millis bigint not null,
  closed boolean not null
);

create table if not exists punctual_job_state (
  id varchar(64) not null primary key,
  application varchar(255) not null,
  name varchar(255) not null,
  family varchar(100),
  kind varchar(16) not null,
  renamed_id varchar(64),
  created_at bigint not null,
  seen_at bigint not null,
  revision bigint not null,
  changed_by varchar(64),
  change_number bigint,
  configured_schedule varchar(1100) not null,
  changed_schedule varchar(1100),
  paused boolean not null,
  family_paused boolean not null,
  family_revision bigint not null,
  next_slot bigint,
  last_taken bigint,
  last_done bigint,
  requested_at bigint,
  reruns varchar(1000000),
  reruns_asked integer not null,
  running varchar(255),
  stopping boolean not null,
  pending varchar(16000),
  gaps varchar(1000000),
  runs bigint not null,
  run_node varchar(64),
  run_started boolean not null,
  challenger varchar(64),
  challenger_schedule varchar(1100),
  defender varchar(64),
  switched_off boolean not null,
  last_run bigint not null,
  last_failure bigint not null,
  failures_in_a_row bigint not null,
  last_success bigint,
  last_successful_slot bigint
);

create index if not exists punctual_job_changes on punctual_job_state (changed_by, change_number);

create table if not exists punctual_job_run (
  job_id varchar(64) not null,
  run_number bigint not null,
  slot bigint not null,
  attempt integer not null,
  on_request boolean not null,
  node varchar(255) not null,
  started_at bigint not null,
  duration_micros bigint,
  lateness_micros bigint,
  outcome varchar(16),
  error_type varchar(255),
  error_message varchar(500),
  stack_trace varchar(16000),
  trace_id varchar(64),
  primary key (job_id, run_number)
);

create table if not exists punctual_group (
  id varchar(64) not null primary key,
  revision bigint not null,
  holder varchar(300),
  next_holder varchar(300)
);

create table if not exists punctual_version (
  version integer not null primary key
);

merge into punctual_version (version) key (version) values (2);
