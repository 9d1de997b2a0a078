-- Hands the durable jobs back to Punctual 0.2.0, on H2, PostgreSQL, MariaDB or MySQL.
-- Run it once every node of a later release has stopped, for all applications on this database.

update punctual_job set
  revision = revision + 1,
  run_node = null,
  paused = (select s.paused or s.family_paused from punctual_job_state s where s.id = punctual_job.id),
  configured_schedule = (select s.configured_schedule from punctual_job_state s where s.id = punctual_job.id),
  changed_schedule = (select s.changed_schedule from punctual_job_state s where s.id = punctual_job.id),
  next_slot = (select s.next_slot from punctual_job_state s where s.id = punctual_job.id),
  taken_slot = (select s.last_taken from punctual_job_state s where s.id = punctual_job.id),
  requested_at = (select s.requested_at from punctual_job_state s where s.id = punctual_job.id)
where run_node = 'moved to version 2' and id in (select id from punctual_job_state where kind in ('job', 'stored'));

delete from punctual_job_run where job_id in (select id from punctual_job);

delete from punctual_job_state where id in (select id from punctual_job);
