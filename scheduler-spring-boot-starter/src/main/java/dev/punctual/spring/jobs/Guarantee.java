package dev.punctual.spring.jobs;

/** How often the work for one slot of a job takes effect. */
public enum Guarantee {
  /** Each node that has the job runs it, and none makes up a slot that it was down for. */
  EVERY_NODE,
  /** One node at most has the slot. It is lost if that node dies, or if none is up. */
  AT_MOST_ONCE,
  /** The slot ends as a success or in a gap. An attempt may repeat the work of the one before. */
  AT_LEAST_ONCE,
  /** The slot ends as a success or in a gap, and its transaction commits with that success. */
  EXACTLY_ONCE
}
