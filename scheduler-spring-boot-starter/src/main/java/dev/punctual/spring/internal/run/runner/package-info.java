/**
 * Runs jobs and tasks. A job's run reads from top to bottom in {@code Run}.
 *
 * <h2>Words</h2>
 *
 * <ul>
 *   <li>A <b>job</b> has a name and settings, and can be paused. It is a {@code Scheduled} method,
 *       or a task that was added through {@code Jobs}. Any other task is <em>unnamed</em>, has no
 *       state, and takes the short way through {@code UnnamedTask} and {@code TaskRun}.
 *   <li>A <b>series</b> is one schedule of one instance of a job. Most jobs have one; a method with
 *       two annotations has two, and so has a prototype bean with two instances.
 *   <li>A <b>slot</b> is a time that a series plans a run for.
 *   <li>An <b>attempt</b> is one try at a slot or at a request. A retry is a further one, and so is
 *       the <b>takeover</b> of one that was cut short.
 *   <li>A <b>run</b> is an attempt in this process. It is <em>open</em> from its admission, through
 *       its wait at the gates, until its work has ended on whatever thread and its end is stored.
 *   <li>A <b>gate</b> may refuse a run or make it wait. A <b>listener</b> is told how it went.
 * </ul>
 *
 * <h2>The life of a run</h2>
 *
 * <pre>
 * admitted -&gt; AT_GATE -&gt; CLEARED -&gt; WORKING -&gt; LEAVING -&gt; closed
 *                 \-----------\-------------------^  refused, or no longer wanted
 * </pre>
 *
 * A series is one repeating task of the engine for its whole life. Each firing asks the agenda what
 * is due. A run <em>holds</em> its series from admission until it closes or, if it may overlap the
 * next, until its call returns. While a run waits at a gate or works elsewhere, it has no thread of
 * the scheduler, and whoever moves it on makes the series fire again.
 *
 * <h2>Locks</h2>
 *
 * In the order in which they may be taken: the monitor of the catalog of jobs, of the listeners, of
 * a job, of its store, and then one of a run's work, the counts, the open runs, the families'
 * threads or the engine. No task is called under any of them, and a gate is only asked whether its
 * pass is still valid. When a job's series is made, its decorator is called once under the
 * catalog's.
 *
 * <p>This package knows nothing of ShedLock, JDBC, Micrometer or the actuator.
 */
@NullMarked
package dev.punctual.spring.internal.run.runner;

import org.jspecify.annotations.NullMarked;
