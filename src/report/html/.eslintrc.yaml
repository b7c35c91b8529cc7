root: true
extends: eslint:recommended
env: {browser: true, es2020: true}
rules:
  no-undef: off # The files share one scope, which tsc checks.
  no-unused-vars: [error, {argsIgnorePattern: ^_$}]
  eqeqeq: error
  prefer-const: error
  no-var: error
  no-eval: error
  no-new-func: error
  semi: error
  quotes: [error, double]
  max-len: [error, 120]
  # Text from the input must stay text.
  no-restricted-properties:
    [error, {property: innerHTML}, {property: outerHTML}, {property: insertAdjacentHTML}, {property: write}]
