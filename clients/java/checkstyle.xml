<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker">
  <module name="FileTabCharacter"/>
  <module name="NewlineAtEndOfFile"/>
  <module name="LineLength">
    <property name="max" value="140"/>
  </module>

  <module name="TreeWalker">
    <!-- Likely bugs. -->
    <module name="CovariantEquals"/>
    <module name="EmptyCatchBlock"/>
    <module name="EmptyStatement"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="MissingOverride"/>
    <module name="MissingSwitchDefault"/>
    <module name="ModifiedControlVariable"/>
    <module name="StringLiteralEquality"/>

    <!-- Dead and needless code. -->
    <module name="RedundantImport"/>
    <module name="RedundantModifier"/>
    <module name="SimplifyBooleanExpression"/>
    <module name="SimplifyBooleanReturn"/>
    <module name="UnusedImports"/>
    <module name="UnusedLocalVariable"/>

    <!-- Names and layout. -->
    <module name="AvoidStarImport"/>
    <module name="ConstantName"/>
    <module name="InvalidJavadocPosition"/>
    <module name="LeftCurly"/>
    <module name="LocalVariableName"/>
    <module name="MemberName"/>
    <module name="MethodName"/>
    <module name="ModifierOrder"/>
    <module name="NeedBraces"/>
    <module name="OneStatementPerLine"/>
    <module name="OneTopLevelClass"/>
    <module name="ParameterName"/>
    <module name="TypeName"/>
    <module name="UpperEll"/>
    <module name="WhitespaceAfter"/>
  </module>
</module>
