package sluice.internal.frame

/** Spark looks up a closure's class by the calling thread's class loader, which may lack a jar that a session has added.
  * It leaves a function of a named class alone.
  */
private[sluice] final class TaskFunction[In, Out](function: In => Out) extends (In => Out) with Serializable {
  def apply(input: In): Out = function(input)
}

private[sluice] final class IndexedTaskFunction[In, Out](function: (Int, In) => Out)
    extends ((Int, In) => Out)
    with Serializable {
  def apply(partition: Int, input: In): Out = function(partition, input)
}
