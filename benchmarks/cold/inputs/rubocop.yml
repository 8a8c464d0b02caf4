AllCops:
  TargetRubyVersion: 3.4
  NewCops: disable
  SuggestExtensions: false
