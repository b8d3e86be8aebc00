AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false
Style/Documentation:
  AllowedConstants: [Tadka]
Layout/LineLength:
  Max: 140
# A conversion is one case expression with a branch for each type.
Metrics:
  Enabled: false
# Workato's method names.
Naming/PredicateName:
  AllowedMethods: [is_true?, is_not_true?]
