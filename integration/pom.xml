<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.hindsight</groupId>
    <artifactId>hindsight-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>hindsight-integration</artifactId>
  <name>Hindsight integration</name>
  <description>Tests of the packaged jars with real frameworks</description>

  <packaging>pom</packaging>

  <modules>
    <module>../examples/spring-boot</module>
    <module>spring-boot-3</module>
    <module>tests</module>
  </modules>
</project>
