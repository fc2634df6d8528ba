<?xml version="1.0" encoding="UTF-8"?>
<!-- What InteropDrill runs, apart from the project's own versions of gRPC and Netty. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.sluice</groupId>
  <artifactId>sluice-interop</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-interop-testing</artifactId>
      <version>1.79.0</version>
      <exclusions>
        <!-- It has the same classes as protobuf-java, in a smaller form. -->
        <exclusion>
          <groupId>com.google.protobuf</groupId>
          <artifactId>protobuf-javalite</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
