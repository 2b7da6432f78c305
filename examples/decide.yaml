# When the import fails, an agent reads the error and decides: try again, go back to the converter, or stop.
#   arios execute decide.yaml --agent codex
name: convert-orders

steps:
  - id: converter
    agent: default
    input: |
      Write convert.py, which reads orders.csv and prints a JSON array with one object per order.
      {{converter_llm_loopback_feedback}}

  - id: import
    run: python3 convert.py > orders.json
    on_failure:
      action: llm_decide
      max_loops: 3

checkpoint:
  checks:
    - name: valid JSON
      run: python3 -m json.tool orders.json
