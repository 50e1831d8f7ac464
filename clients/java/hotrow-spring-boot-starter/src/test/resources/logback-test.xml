<configuration>
  <include resource="org/springframework/boot/logging/logback/defaults.xml"/>
  <include resource="org/springframework/boot/logging/logback/console-appender.xml"/>
  <!-- The tests make listeners fail on purpose. -->
  <logger name="io.hotrow.spring.listener" level="OFF"/>
  <root level="ERROR">
    <appender-ref ref="CONSOLE"/>
  </root>
</configuration>
