package compatibility;

import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import sluice.Estimate;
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

  public static Dataset<Row> score(Dataset<Row> rows, String url, Column[] features) {
    return Scoring.score(rows, Scorer.apply(url), features, "score");
  }

  public static String checkReport(Dataset<Row> rows, String url, Column[] features) {
    return Scoring.checkReport(rows, Scorer.apply(url), features);
  }

  public static Column call(String url, Column feature) {
    return Scoring.call(Scorer.apply(url), feature);
  }

  public static void register(Dataset<Row> rows, String url, String name) {
    Scoring.register(rows.sparkSession(), Scorer.apply(url), name);
  }

  public static String[] previews(Dataset<Row> rows, String url, List<String> names, Column[] columns) {
    Scorer scorer = Scorer.apply(url);
    return new String[] {Scoring.preview(rows, scorer, names), Scoring.preview(rows, scorer, columns)};
  }

  public static Estimate[] estimates(Dataset<Row> rows, String url, List<String> names, Column[] columns) {
    Scorer scorer = Scorer.apply(url);
    return new Estimate[] {Scoring.estimate(rows, scorer, names), Scoring.estimate(rows, scorer, columns)};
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
