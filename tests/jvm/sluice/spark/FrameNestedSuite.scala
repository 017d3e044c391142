package sluice.spark

import java.time.{Instant, LocalDate, LocalDateTime, ZoneOffset}

import scala.util.Random

import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.types._

import sluice.Scorer
import sluice.sql.syntax._
import sluice.testing.Reply

/** Structs, maps, arrays and bytes, in both directions. */
class FrameNestedSuite extends FrameSuite {
  private val scalars =
    Vector[DataType](BooleanType, ByteType, ShortType, IntegerType, LongType, FloatType, DoubleType) ++
      Seq(StringType, BinaryType, DateType, TimestampType, TimestampNTZType, DecimalType(9, 2), DecimalType(38, 10))
  private val letters = Vector("a", "Z", " ", "\"", "\\", "\n", "\u0000", "é", "🙂", "{", "[", ",", "0")

  private final class Generator(seed: Long) {
    private val random = new Random(seed)
    private def oneOf[T](all: Vector[T]) = all(random.nextInt(all.size))
    private def several[T](one: => T) = Vector.fill(random.nextInt(4))(one)
    // From the year 68 to 3871.
    private def moment = Instant.ofEpochSecond(random.nextLong() % 60000000000L, random.nextInt(1000000) * 1000L)

    def dataType(levels: Int): DataType = if (levels == 0) oneOf(scalars)
    else
      random.nextInt(4) match {
        case 0 => ArrayType(dataType(levels - 1))
        case 1 => MapType(oneOf(scalars.filter(_ != BinaryType)), dataType(levels - 1))
        case 2 => StructType((0 to random.nextInt(3)).map(i => StructField(s"m $i.é", dataType(levels - 1))))
        case _ => oneOf(scalars)
      }

    def value(of: DataType): Any = if (random.nextInt(6) == 0) null else present(of)

    private def present(of: DataType): Any = of match {
      case ArrayType(element, _) => several(value(element))
      case MapType(key, entry, _) => several(present(key) -> value(entry)).toMap
      case StructType(members) => Row.fromSeq(members.toSeq.map(member => value(member.dataType)))
      case BooleanType => random.nextBoolean()
      case ByteType => random.nextInt().toByte
      case ShortType => random.nextInt().toShort
      case IntegerType => random.nextInt()
      case LongType => random.nextLong() >> 11
      case FloatType => (random.nextGaussian() * math.pow(10, random.nextInt(60) - 30.0)).toFloat
      case DoubleType => random.nextGaussian() * math.pow(10, random.nextInt(600) - 300.0)
      case BinaryType => Array.fill(random.nextInt(70))(random.nextInt().toByte)
      case DateType => LocalDate.ofEpochDay(moment.getEpochSecond / 86400)
      case TimestampType => moment
      case TimestampNTZType => LocalDateTime.ofInstant(moment, ZoneOffset.UTC)
      case d: DecimalType => new java.math.BigDecimal(BigInt(3 * d.precision, random).bigInteger.negate, d.scale)
      case _ => several(oneOf(letters)).mkString
    }
  }

  private def comparable(value: Any): Any = value match {
    case bytes: Array[Byte] => bytes.toList
    case row: Row => row.toSeq.map(comparable).toList
    case map: scala.collection.Map[_, _] => map.toList.map(entry => comparable(entry._1) -> comparable(entry._2)).toMap
    case list: Iterable[_] => list.map(comparable).toList
    case other => other
  }

  private def echo(route: Scorer => Scorer): Scorer =
    route(Scorer(serve(request => Reply.json(request.text)).url)).option("protocol", "json").option("batchSize", 7)

  private def assertEchoed(table: DataFrame, scorer: Scorer, clue: Any): Unit = {
    val scored = table.score(scorer.option("outputType", table.schema.toDDL), table.columns.toSeq)
    assertEquals(scored.schema("score").dataType.catalogString, table.schema.catalogString)
    for (row <- scored.collect())
      assertEquals(comparable(row.getAs[Row]("score")), comparable(row.toSeq.init), (clue, table.schema.toDDL))
  }

  onBothRoutes("random types and values come back equal from an echo") { route =>
    val scorer = echo(route)
    for (seed <- 0L until 12) withConf("spark.sql.datetime.java8API.enabled" -> "true") {
      val generator = new Generator(seed)
      val schema = StructType((0 until 8).map(i => StructField(s"c$i", generator.dataType(1 + i % 4))))
      assertEchoed(
        frame(schema, Seq.fill(30)(Row.fromSeq(schema.map(f => generator.value(f.dataType)))): _*),
        scorer,
        seed
      )
    }
  }

  // Not as `Row`s, whose encoder takes Spark twice as long for each map within another.
  test("the deepest type that is allowed comes back equal") {
    val rows = spark.range(2).selectExpr((1 to 30).foldLeft("id")((inner, _) => s"map('k', $inner)") + " as a")
    val scorer = echo(identity).option("outputName", "a").option("outputType", rows.schema("a").dataType.sql)
    assertEquals(rows.score(scorer, Seq("a")).where("to_json(a) = to_json(score)").count(), 2L)
  }

  onBothRoutes("a variant is its JSON, at any depth") { route =>
    if (spark.version.startsWith("3."))
      assertRefused("not a Spark type")(table(1).score(echo(route).option("outputType", "variant"), vector))
    else {
      val json = """{"a":[1,2.5,"é",null],"b":{}}"""
      val rows = spark
        .range(2)
        .selectExpr(s"if(id = 0, null, parse_json('$json')) as v", s"map('k', array(parse_json('$json'))) as m")
      val scored = rows.score(echo(route).option("outputType", rows.schema.toDDL), Seq("v", "m"), "a.b")
      assertEquals(scored.schema("a.b").dataType.catalogString, rows.schema.catalogString)
      val texts = scored.selectExpr("to_json(`a.b`.v)", "to_json(`a.b`.m.k[0])").collect().toSeq
      assertEquals(texts, Seq(Row(null, json), Row(json, json)))
    }
  }

  onBothRoutes("a timestamp without a zone is on the session's clock") { route =>
    val server = serve(_ => Reply.json("""["2024-03-01 08:00:00","2024-02-29T23:00:00Z"]"""))
    val scorer =
      route(Scorer(server.url)).options(Map("protocol" -> "json", "batchSize" -> "2", "outputType" -> "timestamp"))
    withConf("spark.sql.session.timeZone" -> "Asia/Tokyo") {
      val seconds = table(2, partitions = 1).score(scorer, vector).selectExpr("unix_seconds(score)").collect()
      assertEquals(seconds.toSeq, Seq.fill(2)(Row(1709247600L)))
    }
  }

  onBothRoutes("a value that does not fit, or a text that is not UTF-8, is its row's error") { route =>
    val rows =
      spark.range(0, 4, 1, 1).selectExpr("array(struct(string(if(id = 1, x'FF', x'31')) as t, id * 100 as n)) as l")
    val scorer = echo(route).option("onError", "keep").option("outputType", "l array<struct<n:tinyint>>")
    val outcomes = rows.score(scorer, Seq("l")).selectExpr("score.l[0].n", "score_error.message").collect()
    assertEquals(outcomes(0), Row(0.toByte, null))
    // A `Row` holds a Java string, in which Spark has replaced such bytes already.
    if (route(Scorer("http://a/")).toString.contains("auto"))
      assertContains(outcomes(1).getString(1), "'l'", "not UTF-8")
    assertContains(outcomes(2).getString(1), "tinyint", "at 'l[0].n'")
  }
}
