package compatibility;

import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import sluice.Scorer;
import sluice.ml.ScoreTransformer;
import sluice.sql.Scoring;

/** Java links to static methods, which Scala programs never call. */
public final class FromJava {
  private FromJava() {}

  public static Dataset<Row> score(Dataset<Row> rows, String url, List<String> features) {
    Scoring.install(rows.sparkSession());
    return Scoring.score(rows, Scorer.apply(url, url).option("batchSize", 7), features, "score");
  }

  public static String checkReport(Dataset<Row> rows, String url, List<String> features) {
    return Scoring.checkReport(rows, Scorer.apply(url), features);
  }

  public static Scorer fromScoreService(scala.Function1<String, String> lookup) {
    return Scorer.fromScoreService(lookup);
  }

  public static ScoreTransformer load(String path) {
    return ScoreTransformer.load(path);
  }

  public static ScoreTransformer read(String path) {
    return ScoreTransformer.read().load(path);
  }
}
