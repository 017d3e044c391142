package sluice.internal.frame

import org.apache.spark.sql.SparkSession

import sluice.internal.options.refuse

/** What `score` asks of the names of the columns that it adds, in any kind of session. */
private[sluice] object OutputNames {
  def refuseBlank(outputCol: String): Unit =
    if (outputCol == null || outputCol.trim.isEmpty) refuse("The output column needs a name.")

  def refuseTaken(columns: Seq[String], added: Seq[String], session: SparkSession): Unit = {
    val caseMatters = session.conf.get("spark.sql.caseSensitive").toBoolean
    def isAdded(own: String) = added.exists(name => if (caseMatters) name == own else name.equalsIgnoreCase(own))
    for (taken <- columns.find(isAdded))
      refuse(s"The input already has a column '$taken'. Choose another output column, or drop that one.")
  }
}
