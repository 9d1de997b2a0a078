package example

import dev.punctual.spring.Jobs
import dev.punctual.spring.jobs.JobRun
import dev.punctual.spring.jobs.JobStatus.State
import dev.punctual.spring.jobs.Outcome
import dev.punctual.spring.jobs.PunctualJob
import java.io.IOException
import java.util.Optional
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.CountDownLatch
import java.util.concurrent.atomic.AtomicInteger
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.coroutines.withContext
import net.javacrumbs.shedlock.core.LockProvider
import net.javacrumbs.shedlock.core.SimpleLock
import org.slf4j.MDC
import org.springframework.boot.autoconfigure.SpringBootApplication
import org.springframework.boot.runApplication
import org.springframework.cloud.context.config.annotation.RefreshScope
import org.springframework.context.annotation.Bean
import org.springframework.scheduling.annotation.Async
import org.springframework.scheduling.annotation.EnableAsync
import org.springframework.scheduling.annotation.EnableScheduling
import org.springframework.scheduling.annotation.Scheduled
import org.springframework.stereotype.Component

const val HOUR = 3_600_000L

val seen = ConcurrentHashMap<String, String>()
val locks: MutableSet<String> = ConcurrentHashMap.newKeySet()
val everLocked: MutableSet<String> = ConcurrentHashMap.newKeySet()
val cleaningUp = CountDownLatch(2)
val cleanedUp = CountDownLatch(1)
val instances = AtomicInteger()

open class Suspending {
  @Scheduled(fixedRate = HOUR)
  open suspend fun succeeds() {
    delay(10)
    withContext(Dispatchers.IO) { seen[JobRun.current().get().job()] = MDC.get("punctual.job") }
  }

  @Scheduled(fixedDelay = HOUR)
  open suspend fun fails() {
    delay(10)
    throw IOException("boom")
  }

  /** Its work goes on after it has been cancelled, and then throws. */
  @Scheduled(fixedRate = HOUR)
  open suspend fun hangs() {
    try {
      awaitCancellation()
    } finally {
      withContext(NonCancellable) {
        withContext(Dispatchers.IO) {
          cleaningUp.countDown()
          cleanedUp.await()
        }
      }
      throw IOException("late")
    }
  }
}

@Component class Plain : Suspending()

@Component
open class Proxied : Suspending() {
  @Async open fun makesAProxy() {}
}

@Component
class Mail {
  @Scheduled(fixedRate = HOUR) internal fun send() {}
}

@Component
class Ledger {
  @PunctualJob(name = "\${ledger.name:books}", retries = 2, timeout = "30m", retryOn = [IOException::class])
  @Scheduled(fixedRate = HOUR)
  internal fun close() {
    if (JobRun.current().get().attempt() == 1) throw IOException("busy")
  }
}

@Component
@RefreshScope
open class Prices {
  init {
    instances.incrementAndGet()
  }

  @Scheduled(fixedRate = HOUR) open fun refresh() {}
}

/** Fails unless Kotlin's jobs, and one in Spring Cloud's refresh scope, are reported as they are. */
@SpringBootApplication(proxyBeanMethods = false)
@EnableAsync
@EnableScheduling
class Shop {
  @Bean
  fun lockProvider() = LockProvider { request ->
    everLocked.add(request.name)
    if (locks.add(request.name)) Optional.of(SimpleLock { locks.remove(request.name) })
    else Optional.empty()
  }
}

fun eventually(what: String, condition: () -> Boolean) {
  val end = System.nanoTime() + 30_000_000_000
  while (!condition()) {
    check(System.nanoTime() < end) { "Never: $what" }
    Thread.sleep(10)
  }
}

fun checkSuspendingJobs(jobs: Jobs) {
  val beans = listOf("Plain", "Proxied")
  eventually("both are cancelled at their timeouts") { cleaningUp.count == 0L }
  Thread.sleep(300)
  for (bean in beans) {
    check(jobs.get("$bean.hangs").lastRun() == null) { "$bean.hangs ended before its work" }
    check(locks.any { it.matches(Regex("shop:$bean.hangs:\\w+")) }) { "$bean.hangs has no lock" }
  }
  cleanedUp.countDown()
  eventually("every run ends") { jobs.list().all { it.lastRun() != null } && locks.isEmpty() }
  for (bean in beans) {
    check(seen["$bean.succeeds"] == "$bean.succeeds") { "$bean.succeeds saw $seen" }
    val ends = listOf("succeeds", "fails", "hangs").map { jobs.history("$bean.$it").single() }
    check(
        ends.map { it.outcome() to it.error()?.message() } ==
            listOf(Outcome.SUCCESS to null, Outcome.FAILURE to "boom", Outcome.TIMEOUT to "late")) {
          "The runs of $bean were $ends"
        }
  }
}

fun main() {
  runApplication<Shop>().use { context ->
    val jobs = context.getBean(Jobs::class.java)
    try {
      checkSuspendingJobs(jobs)
    } finally {
      cleanedUp.countDown()
    }

    check(jobs.get("Mail.send").name() == "Mail.send")
    check("shop:Mail.send_shop:620015195aba" in everLocked) { "The lock of 0.1.0 is not in $everLocked" }

    eventually("the annotation's retry is planned") { jobs.get("books").retryAt() != null }

    jobs.pause("Prices.refresh")
    context.getBean(org.springframework.cloud.context.scope.refresh.RefreshScope::class.java).refreshAll()
    context.getBean(Prices::class.java).refresh()
    check(instances.get() == 2) { "There were $instances instances of Prices" }
    eventually("the new bean is paused") { jobs.get("Prices.refresh").state() == State.PAUSED }
    check(jobs.get("Prices.refresh").counts().success() == 1L)
  }
}
