# frozen_string_literal: true

# qemu ignores a limit that a program sets on its own memory. So another process sets it.
module Process
  class << self
    remove_method :setrlimit

    def setrlimit(resource, limit)
      system("prlimit", "--pid=#{pid}", "--#{resource.downcase}=#{limit}", exception: true)
    end
  end
end
