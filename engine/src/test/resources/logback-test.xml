<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%level %logger{0}: %msg%n</pattern></encoder>
  </appender>
  <logger name="dev.sluice" level="INFO"/>
  <!-- The simulation has thousands of outages. -->
  <logger name="dev.sluice.internal.limiter.ShardClient" level="OFF"/>
  <logger name="org.testcontainers" level="OFF"/>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
