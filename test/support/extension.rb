# frozen_string_literal: true

require "tmpdir"

# Builds a C extension from one file of test/programs/, without Ruby's headers.
module Extension
  def self.built(name)
    Dir.mktmpdir do |directory|
      library = "#{directory}/#{name}.so"
      source = File.expand_path("../programs/#{name}.c", __dir__)
      system(*%w[cc -O1 -shared -fPIC -fno-omit-frame-pointer -o], library, source, exception: true)
      yield library
    end
  end
end
