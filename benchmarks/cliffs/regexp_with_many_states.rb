# A regexp that has to remember much of its text must cost no more than the VM's match.
# frozen_string_literal: true

random = Random.new(1)
texts = Array.new(1000) { Array.new(60) { "ab"[random.rand(2)] }.join }
p((1..800).sum { texts.count { |text| text.match?(/a[ab]{14}\z/) } })
