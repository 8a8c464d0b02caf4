# A match that native code keeps handing back, or that the VM settles at a glance, must cost no more than the VM's.
# frozen_string_literal: true

doubling = "#{"a" * 60}!"
long_word = "w" * 3000
nested = "#{"(" * 2}#{"ab " * 30_000}"
found = 0
4000.times do |turn|
  found += 1 if /\A(?:a|aa)+\z/.match?(doubling)
  found += 1 if /\w+@example/.match?(long_word)
  found += 1 if /\A(?:[ab]*)*(a*)*!/.match?(doubling)
  found += 1 if (turn % 100).zero? && /\A\(+(?:(a)|b|\s|ab)+c?\z/.match?(nested)
end
p found
