<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report-3.0.xsd" version="3.0" name="ShopTest$Inner" time="0.016" tests="4" errors="0" skipped="1" failures="1">
  <properties>
  </properties>
  <testcase name="passes" classname="ShopTest" time="0.056"/>
  <testcase name="fails" classname="ShopTest" time="0.024">
    <failure message="wrong total ==&gt; expected: &lt;3&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: wrong total ==> expected: <3> but was: <2>
]]></failure>
  </testcase>
  <testcase name="skips" classname="ShopTest" time="0.0">
    <skipped message="void ShopTest.skips() is @Disabled"/>
  </testcase>
  <testcase name="deep" classname="ShopTest$Inner" time="0.005"/>
</testsuite><?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report-3.0.xsd" version="3.0" name="ShopTest" time="0.181" tests="0" errors="0" skipped="0" failures="0">
  <properties>
  </properties>
</testsuite>

