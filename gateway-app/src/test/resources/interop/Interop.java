import io.grpc.ServerInterceptors;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.services.MetricRecorder;
import io.grpc.testing.integration.TestCases;
import io.grpc.testing.integration.TestServiceClient;
import io.grpc.testing.integration.TestServiceImpl;
import io.grpc.xds.orca.OrcaMetricReportingServerInterceptor;
import io.grpc.xds.orca.OrcaServiceImpl;
import java.net.InetSocketAddress;
import java.util.StringJoiner;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Starts the suite's server and runs its cases, once directly and then through a gateway. Each round prints the cases that
 * passed. Arguments: the transport, the server's port, the gateway's port and the number of rounds through the gateway.
 */
class Interop {

    private static final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    public static void main(String[] arguments) throws Exception {
        MetricRecorder metrics = MetricRecorder.newInstance();
        NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[1])))
                .maxInboundMessageSize(16 << 20)
                .addService(ServerInterceptors.intercept(new TestServiceImpl(timer, metrics), TestServiceImpl.interceptors()))
                .addService(OrcaServiceImpl.createService(timer, metrics, 1, TimeUnit.SECONDS))
                .intercept(OrcaMetricReportingServerInterceptor.create(metrics))
                .build()
                .start();
        for (int round = 0; round <= Integer.parseInt(arguments[3]); round++) {
            StringJoiner passed = new StringJoiner(" ", "passed ", "");
            for (TestCases test : TestCases.values()) {
                // The cases about credentials would call Google's servers.
                if (!test.name().contains("CRED") && passes(test, arguments[0], arguments[round == 0 ? 1 : 2])) {
                    passed.add(test.name());
                }
            }
            System.out.println(passed);
        }
        System.exit(0);
    }

    private static boolean passes(TestCases test, String transport, String port) {
        Thread caller = Thread.currentThread();
        var timeout = timer.schedule(caller::interrupt, 60, TimeUnit.SECONDS);
        String balancer = "{\"loadBalancingConfig\":[{\"test_backend_metrics_load_balancer\":{}}]}";
        try {
            TestServiceClient.main(new String[] {
                "--server_host=127.0.0.1",
                "--server_port=" + port,
                "--use_tls=false",
                "--use_okhttp=" + transport.equals("okhttp"),
                "--test_case=" + test,
                "--service_config_json=" + (test.name().startsWith("ORCA") ? balancer : "{}")
            });
            return true;
        } catch (Exception | AssertionError failure) {
            System.out.println("failed " + test + ": " + failure);
            return false;
        } finally {
            timeout.cancel(false);
            Thread.interrupted();
        }
    }
}
