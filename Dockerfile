FROM maven:3.9-eclipse-temurin-25 AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.m2 \
    mvn --batch-mode --no-transfer-progress -Dmaven.test.skip package
RUN java -Djarmode=tools -jar gateway-app/target/sluice.jar extract --layers --destination /layers

FROM eclipse-temurin:25-jre
WORKDIR /app
# From what changes least to what changes most, so that a new version pulls little.
COPY --from=build /layers/dependencies/ ./
COPY --from=build /layers/snapshot-dependencies/ ./
COPY --from=build /layers/application/ ./
# The rest of the memory is for Netty's buffers and the JVM itself. In a small container it would choose the serial collector.
# Before JDK 25.0.5, machine code in the cache can crash on a CPU other than the one that built it (JDK-8388703).
RUN echo '-XX:MaxRAMPercentage=50 -XX:+UseG1GC -XX:+UseCompactObjectHeaders -XX:+ExitOnOutOfMemoryError' \
      '-XX:+UnlockDiagnosticVMOptions -XX:-AOTAdapterCaching' >jvm.options
# Starts a gateway once and stops it, to cache the classes that it loads. The cache holds only for the same JVM and options.
# On a large machine the heap would be too large for compressed pointers, and no small container could use the cache.
COPY policies/examples/starter /tmp/policies
RUN java @jvm.options -Xmx512m -XX:AOTCacheOutput=sluice.aot -Dspring.context.exit=onRefresh -jar /app/sluice.jar \
      run --upstream http://127.0.0.1:1 --redis redis://127.0.0.1:1 --policies /tmp/policies \
    && chmod a+r sluice.aot && rm -r /tmp/policies
USER 10001:10001
EXPOSE 8080 8081
ENTRYPOINT ["java", "@/app/jvm.options", "-XX:AOTCache=/app/sluice.aot", "-jar", "/app/sluice.jar"]
CMD ["run"]
