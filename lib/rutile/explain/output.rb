# frozen_string_literal: true

module Rutile
  module Explain
    # Whether a page can be written is found out at the start, and not after a long run.
    module Output
      class << self
        # What is wrong with writing the page of `script` to `path`, if anything.
        def obstacle(path, script)
          cause = File.identical?(path, script) ? "that is the program" : obstacle_at(path)
          "cannot write the page to #{path.inspect}: #{cause}" if cause
        end

        private

        def obstacle_at(path)
          return "that is a folder" if File.directory?(path)
          return "its folder does not exist" unless File.directory?(File.dirname(path))

          "permission is denied" unless File.writable?(File.exist?(path) ? path : File.dirname(path))
        end
      end
    end
  end
end
