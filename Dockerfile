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
USER 10001:10001
EXPOSE 8080 8081
# The rest of the memory is for Netty's buffers and the JVM itself. In a small container it would choose the serial collector.
ENTRYPOINT ["java", "-XX:MaxRAMPercentage=50", "-XX:+UseG1GC", "-XX:+UseCompactObjectHeaders", "-XX:+ExitOnOutOfMemoryError", "-jar", "sluice.jar"]
CMD ["run"]
