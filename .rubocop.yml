AllCops:
  # The newest that Debian's RuboCop parses. The code runs on Ruby 3.4 and 4.0, but keeps to this syntax.
  TargetRubyVersion: 3.2
  NewCops: disable
  SuggestExtensions: false
  Exclude:
    - "target/**/*"
    - ".git/**/*"

Gemspec/RequiredRubyVersion:
  Enabled: false # it must differ from TargetRubyVersion

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Metrics/AbcSize:
  Max: 30

Metrics/CyclomaticComplexity:
  Max: 10

Metrics/MethodLength:
  Max: 20
  CountAsOne: [array, hash, heredoc]

Naming/MethodParameterName:
  MinNameLength: 1

# The programs in test/programs/, and the witnesses, are odd on purpose, so only their layout is checked.
Lint:
  Exclude: ["test/programs/**/*", "lib/rutile/witnesses.rb"]
Metrics:
  Exclude: ["test/programs/**/*", "lib/rutile/witnesses.rb"]
Naming:
  Exclude: ["test/programs/**/*"]
Security:
  Exclude: ["test/programs/**/*"]
Style:
  Exclude: ["test/programs/**/*", "lib/rutile/witnesses.rb"]

# A cop that comes with an Exclude of its own does not take its department's.
Metrics/BlockLength:
  Exclude: ["test/programs/**/*", "*.gemspec"]
Naming/FileName:
  Exclude: ["test/programs/**/*"]
Naming/PredicateName:
  Exclude: ["test/programs/**/*"]
Style/NumericPredicate:
  Exclude: ["test/programs/**/*"]
