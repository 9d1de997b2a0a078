-- Brings the tables of Punctual's durable jobs from version 2 to version 3, for H2.
-- Nodes of 0.3.0 go on working, and can still start: punctual_version keeps its number for them.

alter table punctual_job_state add column if not exists dismissed varchar(1000000);
alter table punctual_job_state add column if not exists early_successes varchar(1000000);
alter table punctual_job_state add column if not exists rerun_has_turn boolean;
alter table punctual_job_state add column if not exists lapse varchar(64);
