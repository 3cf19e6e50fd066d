<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="ShopTest$Inner" tests="1" skipped="0" failures="0" errors="0" timestamp="2026-12-25T23:18:20.565Z" hostname="localhost" time="0.002">
  <properties/>
  <testcase name="deep()" classname="ShopTest$Inner" time="0.001"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="ShopTest" tests="3" skipped="1" failures="1" errors="0" timestamp="2026-12-25T23:18:20.486Z" hostname="localhost" time="0.078">
  <properties/>
  <testcase name="passes()" classname="ShopTest" time="0.019"/>
  <testcase name="fails()" classname="ShopTest" time="0.017">
    <failure message="org.opentest4j.AssertionFailedError: wrong total ==&gt; expected: &lt;3&gt; but was: &lt;2&gt;" type="org.opentest4j.AssertionFailedError">org.opentest4j.AssertionFailedError: wrong total ==&gt; expected: &lt;3&gt; but was: &lt;2&gt;
</failure>
  </testcase>
  <testcase name="skips()" classname="ShopTest" time="0.001">
    <skipped/>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>

