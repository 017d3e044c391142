package sluice.internal;

import java.util.function.UnaryOperator;

import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEndpoint;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.util.RpcUtils;
import scala.PartialFunction;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * Questions to the driver over Spark's own RPC, which needs no plugin, no port and no secret. It is
 * in Java because Scala keeps those classes private to Spark, and for the same reason no signature
 * here names them.
 */
public final class DriverRpc {
  private DriverRpc() {}

  /** On the driver. False if the name is served already. */
  public static boolean serve(SparkEnv spark, String name, UnaryOperator<byte[]> answer) {
    RpcEndpoint endpoint =
        new RpcEndpoint() {
          @Override
          public RpcEnv rpcEnv() {
            return spark.rpcEnv();
          }

          @Override
          public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext context) {
            return new AbstractPartialFunction<Object, BoxedUnit>() {
              @Override
              public boolean isDefinedAt(Object message) {
                return message instanceof byte[];
              }

              @Override
              public BoxedUnit apply(Object message) {
                context.reply(answer.apply((byte[]) message));
                return BoxedUnit.UNIT;
              }
            };
          }
        };
    try {
      spark.rpcEnv().setupEndpoint(name, endpoint);
      return true;
    } catch (IllegalArgumentException taken) {
      return false;
    }
  }

  /** Throws if the driver does not serve the name. */
  public static UnaryOperator<byte[]> connect(SparkEnv spark, String name) {
    RpcEndpointRef driver = RpcUtils.makeDriverRef(name, spark.conf(), spark.rpcEnv());
    return question -> driver.askSync(question, ClassTag$.MODULE$.<byte[]>apply(byte[].class));
  }
}
