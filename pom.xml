<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>4.2.0</version>
    <relativePath/>
  </parent>

  <groupId>dev.sluice</groupId>
  <artifactId>sluice-parent</artifactId>
  <version>0.3.0</version>
  <packaging>pom</packaging>
  <name>Sluice</name>
  <description>A rate-limiting edge gateway, and the Spring Cloud Gateway filters it is made of</description>

  <inceptionYear>2026</inceptionYear>

  <!-- Left out, these would be inherited from Spring Boot's POM. Whoever publishes Sluice puts their own here. -->
  <url/>
  <developers>
    <developer/>
  </developers>
  <scm>
    <url/>
    <connection/>
    <developerConnection/>
  </scm>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
      <distribution>repo</distribution>
    </license>
  </licenses>

  <modules>
    <module>policies</module>
    <module>engine</module>
    <module>client</module>
    <module>filters</module>
    <module>gateway-app</module>
  </modules>

  <properties>
    <java.version>17</java.version>
    <project.build.outputTimestamp>2027-01-01T00:00:00Z</project.build.outputTimestamp>
    <!-- Failsafe has a switch of its own. -->
    <skipTests>false</skipTests>
    <skipITs>${skipTests}</skipITs>
    <spring-cloud.version>2026.0.0</spring-cloud.version>
    <resilience4j.version>2.4.0</resilience4j.version>
    <ipaddress.version>5.6.2</ipaddress.version>
    <commons-text.version>1.15.0</commons-text.version>
    <commons-io.version>2.22.0</commons-io.version>
    <picocli.version>4.7.7</picocli.version>
    <uplot.version>1.6.30</uplot.version>
    <jqwik.version>1.9.3</jqwik.version>
    <json-schema-validator.version>3.0.9</json-schema-validator.version>
    <archunit.version>1.5.1</archunit.version>
    <blockhound.version>1.0.18.RELEASE</blockhound.version>
    <concurrency-limits.version>0.5.4</concurrency-limits.version>
    <bucket4j.version>8.19.0</bucket4j.version>
    <jmh.version>1.37</jmh.version>
    <spotless.version>3.11.0</spotless.version>
    <palantir-java-format.version>2.103.0</palantir-java-format.version>
    <!-- The last Error Prone that runs on JDK 17. -->
    <error-prone.version>2.42.0</error-prone.version>
    <nullaway.version>0.14.4</nullaway.version>
    <!-- Tests are short, so their JVMs start quickly, keep leak detection cheap, and run several at once. The drills, which
         measure, turn that off. -->
    <test.jvm>-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=200m -XX:-UseCodeCacheFlushing -XX:+UseSerialGC -Xms256m -Xmn96m -XX:MetaspaceSize=192m -XX:+UnlockDiagnosticVMOptions -XX:-PrintWarnings -XX:-BytecodeVerificationRemote -XX:MaxJavaStackTraceDepth=64 -Dio.netty.leakDetection.targetRecords=0</test.jvm>
    <forkCount>2</forkCount>
    <test.parallel>true</test.parallel>
    <nullaway.generics>false</nullaway.generics>
    <error-prone.flags>-Xplugin:ErrorProne -XepExcludedPaths:.*/generated-sources/.*</error-prone.flags>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.cloud</groupId>
        <artifactId>spring-cloud-dependencies</artifactId>
        <version>${spring-cloud.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.jspecify</groupId>
      <artifactId>jspecify</artifactId>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.assertj</groupId>
      <artifactId>assertj-core</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>${test.jvm} -Dtest.fork=${surefire.forkNumber}</argLine>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
        <executions>
          <execution>
            <phase>verify</phase>
            <goals>
              <goal>jar-no-fork</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <configuration>
          <excludePackageNames>dev.sluice.internal.*</excludePackageNames>
          <doclint>all,-missing</doclint>
          <quiet>true</quiet>
        </configuration>
        <executions>
          <execution>
            <phase>verify</phase>
            <goals>
              <goal>jar</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>${spotless.version}</version>
        <configuration>
          <java>
            <palantirJavaFormat>
              <version>${palantir-java-format.version}</version>
            </palantirJavaFormat>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Formatter check, Error Prone and NullAway. bin/test turns it on; a plain build stays quick. -->
    <profile>
      <id>lint</id>
      <modules>
        <module>bench</module>
        <module>host-app</module>
      </modules>
      <properties>
        <maven.compiler.failOnWarning>true</maven.compiler.failOnWarning>
      </properties>
      <build>
        <directory>${project.basedir}/target/lint</directory>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <showWarnings>true</showWarnings>
              <compilerArgs>
                <arg>-Xlint:deprecation,removal,unchecked,rawtypes</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths combine.children="append">
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <version>${error-prone.version}</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>${nullaway.version}</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${error-prone.flags} -Xep:NullAway:ERROR -Xep:RequireExplicitNullMarking:ERROR -XepOpt:NullAway:OnlyNullMarked=true -XepOpt:NullAway:JSpecifyMode=${nullaway.generics}</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>${error-prone.flags} -Xep:NullAway:OFF -Xep:RequireExplicitNullMarking:OFF -XepOpt:NullAway:OnlyNullMarked=true</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>bench</id>
      <modules>
        <module>bench</module>
      </modules>
    </profile>
    <profile>
      <id>host-app</id>
      <modules>
        <module>host-app</module>
      </modules>
    </profile>
    <!-- NullAway checks type arguments too where every javac can read their annotations from class files. -->
    <profile>
      <id>nullaway-generics</id>
      <activation>
        <jdk>[22,)</jdk>
      </activation>
      <properties>
        <nullaway.generics>true</nullaway.generics>
      </properties>
    </profile>
  </profiles>
</project>
