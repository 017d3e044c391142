import org.apache.spark.graphx.{EdgeTriplet, Graph, PartitionStrategy, VertexId}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSession

import sluice.{Features, Scorer}

/** Scores each user of a social network by their place in it.
  *
  * Arguments: the model's URL, a TSV with a friendship (two numeric ids) on each line, and the user to measure from.
  */
object Influence {
  private val Unreachable = 100

  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate().sparkContext
    val origin = args(2).toLong
    val pairs = friendships(spark.textFile(args(1), 2))
    val graph =
      Graph.fromEdgeTuples(pairs ++ pairs.map(_.swap), 0).partitionBy(PartitionStrategy.RandomVertexCut).cache()
    if (graph.vertices.filter(_._1 == origin).isEmpty())
      refuse(s"The user $origin is not in the file. Choose one with --from.")

    val distances = graph
      .mapVertices((user, _) => if (user == origin) 0 else Unreachable)
      .pregel(Unreachable)(
        (_, known, offered) => known.min(offered),
        (edge: EdgeTriplet[Int, Int]) => Iterator(edge.dstId -> (edge.srcAttr + 1)).filter(_._2 < edge.dstAttr),
        _.min(_)
      )
    val features = graph.outDegrees
      .innerJoin(graph.staticPageRank(10).vertices)((_, degree, rank) => Array(degree.toFloat, rank.toFloat))
      .innerJoin(graph.triangleCount().vertices)((_, known, triangles) => known :+ triangles.toFloat)
      .innerJoin(distances.vertices)((_, known, distance) => known :+ distance.toFloat)
      .map { case (user, vector) => Features(user.toString, vector) }
      .cache()

    val scores = features.mapPartitions(Scorer(args(0)).score).map(scored => scored.id -> scored.score)
    println("user\tdegree\tpagerank\ttriangles\tdistance\tscore")
    scores.join(features.keyBy(_.id)).values.top(10)(Ordering.by(_._1)).foreach { case (score, user) =>
      println(s"${user.id}\t${user.vector.mkString("\t")}\t$score")
    }
  }

  /** Each once, the smaller id first. A title or a header may stand above them, and comments anywhere. */
  private def friendships(lines: RDD[String]): RDD[(VertexId, VertexId)] = {
    val Pair = """\W*?(\d{1,18})"?[\s,;|]+"?(\d{1,18})\W*""".r
    val content =
      lines.zipWithIndex().filter { case (line, _) => line.exists(_.isLetterOrDigit) && !line.startsWith("#") }
    val first = content.filter(line => Pair.matches(line._1)).take(1).map(_._2).headOption
    val start = first.getOrElse(refuse("The file has no line with two numeric ids, as UTF-8 text."))
    content.filter { case (line, n) => n > start && !Pair.matches(line) }.take(1).foreach { case (_, n) =>
      refuse(s"Line ${n + 1} is not two numeric ids. Mend it.")
    }
    content
      .collect { case (Pair(a, b), _) if a.toLong != b.toLong => a.toLong.min(b.toLong) -> a.toLong.max(b.toLong) }
      .distinct()
  }

  private def refuse(problem: String): Nothing = {
    System.err.println(problem)
    sys.exit(2)
  }
}
