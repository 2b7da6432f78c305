<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.009703" disabled="0" errors="0" tests="3" failures="1" skipped="1">
		<testcase name="works" time="0.003227" classname="test"/>
		<testsuite name="empty" time="0.003603" disabled="0" errors="0" tests="2" failures="2" skipped="0">
			<testcase name="has no first" time="0.000924" classname="test" failure="Cannot read properties of undefined (reading 'name')">
				<failure type="testCodeFailure" message="Cannot read properties of undefined (reading 'name')">
Error [ERR_TEST_FAILURE]: Cannot read properties of undefined (reading 'name')
    at new Promise (&lt;anonymous>)
    at Array.map (&lt;anonymous>) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: TypeError [Error]: Cannot read properties of undefined (reading 'name')
      at first (/home/dev/app/src/cart.js:2:19)
      at TestContext.&lt;anonymous> (/home/dev/app/test/cart.test.js:6:32)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.start (node:internal/test_runner/test:702:17)
      at node:internal/test_runner/test:1133:71
      at node:internal/per_context/primordials:482:82
      at new Promise (&lt;anonymous>)
      at new SafePromise (node:internal/per_context/primordials:450:29)
      at node:internal/per_context/primordials:482:9
}
				</failure>
			</testcase>
			<testcase name="counts" time="0.002140" classname="test" failure="Expected values to be strictly equal:5 !== 15">
				<failure type="testCodeFailure" message="Expected values to be strictly equal:5 !== 15">
Error [ERR_TEST_FAILURE]: Expected values to be strictly equal:

5 !== 15

    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  5 !== 15
  
      at TestContext.&lt;anonymous> (/home/dev/app/test/cart.test.js:7:33)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Promise.all (index 0)
      at async Suite.run (node:internal/test_runner/test:1135:7)
      at async Suite.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 5,
    expected: 15,
    operator: 'strictEqual'
  }
}
				</failure>
			</testcase>
		</testsuite>
		<testcase name="later" time="0.000330" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 4 -->
	<!-- suites 2 -->
	<!-- pass 1 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 124.028845 -->
</testsuites>
