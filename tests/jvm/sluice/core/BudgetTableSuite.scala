package sluice.core

import scala.concurrent.duration._
import scala.util.Random

import sluice.internal.lease.{BudgetLimit, BudgetTable, BudgetUse, LeaseHolder, Lump, Spending}

/** Executors that spend what they are allowed, on a simulated clock. */
class BudgetTableSuite extends munit.FunSuite {
  private final class Job(limit: BudgetLimit, rows: Seq[Long], seed: Int, leastLeft: Double = 100) {
    val random = new Random(seed)
    private val table = new BudgetTable
    private var now = 1.second

    final class Executor(val name: String, var waiting: Long) {
      var requests, number = 0L
      var tokens = 0.0
      var refusal = Option.empty[String]

      private var inFlight = 0

      // Each request reserves 100 tokens at 1/128 each, and its reply comes in a later step.
      def step(): Unit = {
        number += 1
        for (_ <- 1 to random.nextInt(inFlight + 1)) {
          inFlight -= 1
          tokens -= (if (random.nextInt(4) == 0) 0 else random.nextInt(100))
        }
        val cost = Spending(tokens / 128, 100.0 / 128, leastLeft / 128)
        val use = BudgetUse(limit, requests, inFlight.toLong, waiting, Spending(tokens, 100, leastLeft), cost)
        val grant = table.renew(LeaseHolder(name, 0), number, use, now)
        if (random.nextInt(10) > 0) { // else the answer is lost
          refusal = grant.refusal
          def fits = requests < grant.requests && tokens + 100 <= grant.tokens && (tokens + 100) / 128 <= grant.cost
          for (_ <- 0 to random.nextInt(30) if waiting > 0 && fits) {
            waiting -= 1
            requests += 1
            inFlight += 1
            tokens += 100
          }
        }
        mostTokens = mostTokens.max(all.map(_.tokens).sum)
      }
    }

    var mostTokens = 0.0
    val all: Seq[Executor] = rows.zipWithIndex.map { case (count, i) => new Executor(i.toString, count) }

    def run(alive: Seq[Executor], steps: Int = 5000): Unit = (1 to steps).foreach { _ =>
      now += 20.millis
      alive(random.nextInt(alive.size)).step()
    }
  }

  private def requests(most: Long) = BudgetLimit("a", Some(most), None)

  test("a budget that just covers the rows is enough, however they lie") {
    for (seed <- 1 to 30) {
      val job = new Job(requests(1000), Seq(1, 900, 0, 99), seed)
      job.run(job.all)
      assertEquals(job.all.map(one => one.waiting -> one.refusal).distinct, Seq(0L -> Option.empty[String]))
    }
  }

  test("a smaller one is used up exactly, and then all that wait are refused") {
    for (seed <- 1 to 30) {
      val job = new Job(requests(777), Seq.fill(5)(1000L), seed)
      job.run(job.all)
      assertEquals(job.all.map(_.requests).sum, 777L)
      assert(job.all.forall(_.refusal.exists(_.contains("budgetRequests (777)"))))
    }
  }

  test("tokens never pass their budget, and less than one request's are left") {
    for (seed <- 1 to 30) {
      val job = new Job(BudgetLimit("a", None, Some(20000)), Seq.fill(5)(1000L), seed)
      job.run(job.all)
      assert(job.mostTokens <= 20000 && job.all.map(_.tokens).sum > 19900, job.mostTokens)
      assert(job.all.forall(_.refusal.exists(_.contains("budgetTokens"))))
    }
  }

  test("of tokens and money, the budget that ends first holds, and is named") {
    for (
      seed <- 1 to 30; (tokens, cost, named) <- Seq((20000L, 200.0, "budgetTokens"), (20100L, 156.25, "budgetCost"))
    ) {
      val job = new Job(BudgetLimit("a", None, Some(tokens), Some(cost)), Seq.fill(5)(1000L), seed)
      job.run(job.all)
      assert(job.mostTokens <= 20000 && job.all.map(_.tokens).sum > 19900, job.mostTokens)
      assert(job.all.forall(_.refusal.exists(_.contains(named))))
    }
  }

  test("without a cap they are used up, and passed by one request in the whole application at most") {
    for (seed <- 1 to 30) {
      val job = new Job(BudgetLimit("a", None, Some(20000)), Seq.fill(5)(1000L), seed, leastLeft = 0)
      job.run(job.all)
      assert(job.mostTokens < 20100 && job.all.map(_.tokens).sum >= 20000, job.mostTokens)
      assert(job.all.forall(_.refusal.exists(_.contains("budgetTokens"))))
    }
  }

  test("a lump is taken whole or not at all, shares the budget with requests, and is replaced by its bill") {
    val (table, limit) = (new BudgetTable, BudgetLimit("scorer", Some(10), Some(1000)))
    def take(name: String, requests: Long, tokens: Double, kind: Lump.Kind = Lump.Reserve) =
      table.take(Lump(limit, name, requests, tokens, 0, kind))
    assertEquals(take("only asked", 10, 1000, Lump.Check), None)
    assert(take("only asked", 11, 1, Lump.Check).nonEmpty)
    assertEquals(take("first", 6, 600), None)
    assert(take("second", 5, 1).get.contains("up to 5 of budgetRequests (10), and this scorer has 4 left"))
    assert(take("second", 1, 401).get.contains("up to 401 of budgetTokens (1000), and this scorer has 400 left"))
    take("first", 6, 100, Lump.Bill)
    take("another application's", 4, 900, Lump.Bill)
    val use = BudgetUse(limit, 0, 0, waiting = 100, Spending(0, 100, 100), Spending(0, 0, 0))
    val grant = table.renew(LeaseHolder("executor", 0), 1, use, 1.second)
    assertEquals((grant.requests, grant.tokens), (4L, 900.0))
    assert(take("second", 1, 1).nonEmpty)
  }

  test("what a silent executor was allowed stays spent, and holds up no one for ever") {
    for (seed <- 1 to 30) {
      val job = new Job(requests(500), Seq(100, 1000), seed)
      job.run(job.all, steps = 4)
      job.run(job.all.tail)
      assert(job.all.map(_.requests).sum <= 500)
      assert(job.all.last.refusal.isDefined)
    }
  }
}
