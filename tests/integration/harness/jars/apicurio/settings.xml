<?xml version="1.0" encoding="UTF-8"?>
<!-- Blocks the additional repositories that Apicurio's POMs declare, so that only the default repository is used. -->
<settings>
  <mirrors>
    <mirror>
      <id>blocked</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>file:///nonexistent</url>
      <blocked>true</blocked>
    </mirror>
  </mirrors>
</settings>
