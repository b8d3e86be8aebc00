# frozen_string_literal: true

# Runs Ruby code steps. Package codepool describes the protocol.
# The process forks a child for each job, which evaluates each request in a new object.

%w[base64 bigdecimal bigdecimal/util date digest json securerandom set time uri].each { |name| require name }
require_relative 'helpers'

module Tadka
  DELIMITER, PROJECT_DIRECTORY, WORKING_DIRECTORY = ARGV.shift(3)
  # The exit status with which a child requests its replacement.
  RESET_STATUS = 93

  # The content of a file, with its name and content type.
  class FileContent < String
    attr_reader :name, :content_type

    def initialize(content, name: '', content_type: '')
      super(content)
      @name = name
      @content_type = content_type
    end
  end

  # Converts values from and to the JSON of the protocol.
  module Codec
    # A BigDecimal has no scale, so the text of each input is kept by identity.
    INPUT_DECIMALS = {}.compare_by_identity

    module_function

    def decode_value(value)
      case value
      when String then value.start_with?('~') ? decode_tagged(*value[1..].split(':', 2)) : value
      when Hash then IndifferentHash[value.transform_values! { |field| decode_value(field) }]
      when Array then value.map! { |item| decode_value(item) }
      else value
      end
    end

    def decode_tagged(tag, text)
      case tag
      when 'integer' then Integer(text, 10)
      when 'decimal' then BigDecimal(text).tap { |decimal| INPUT_DECIMALS[decimal] = text }
      when 'date' then Date.iso8601(text)
      when 'datetime' then Time.iso8601(text)
      when 'binary' then text.unpack1('m0')
      when 'file' then decode_file(text)
      else text
      end
    end

    def decode_file(text)
      name, content_type, content = text.split(':', 3).map { |part| part.unpack1('m0').force_encoding('UTF-8') }
      FileContent.new(content.valid_encoding? ? content : content.b, name:, content_type:)
    end

    def encode_value(value)
      case value
      when String then encode_string(value)
      when nil, true, false, Integer then value
      when Float then value.finite? ? value : "~decimal:#{value}"
      when BigDecimal then "~decimal:#{INPUT_DECIMALS.fetch(value) { value.to_s('F') }}"
      when Hash, Struct then encode_hash(value.to_h)
      when Time, DateTime then "~datetime:#{value.iso8601(9)}"
      when Date then "~date:#{value.iso8601}"
      when Symbol then encode_string(value.to_s)
      when Enumerable then value.to_a.map { |item| encode_value(item) }
      else "~invalid:Tadka has no value for the Ruby class #{value.class}"
      end
    end

    def encode_string(text)
      return "~file:#{[text.name, text.content_type, text].map { |part| [part].pack('m0') }.join(':')}" if text.is_a?(FileContent)

      utf8 = text.encoding == Encoding::BINARY ? text.dup.force_encoding('UTF-8') : text.encode('UTF-8')
      return "~binary:#{[text].pack('m0')}" unless utf8.valid_encoding?

      utf8.start_with?('~') ? "~string:#{utf8}" : utf8
    end

    def encode_hash(hash)
      encoded = hash.to_h { |name, field| [name.to_s, encode_value(field)] }
      encoded.size == hash.size ? encoded : '~invalid:two of its keys are the same text'
    end
  end

  # The receiver of one run of the code, which holds its methods and constants.
  class Step
    attr_reader :input

    def initialize(input, path)
      @input = input
      @tadka_path = path
    end

    def workato = Workato
    def inspect = 'main'
    def require_relative(name) = require(File.expand_path("../#{name}", @tadka_path))
    def include(*modules) = extend(*modules)
  end

  # Serves the requests of one job.
  class Server
    def initialize(requests, output)
      @requests = requests
      @output = output
    end

    # Answers requests until a reset or the end of the input, and exits.
    def serve_job
      send_frame('ready', '')
      @requests.each_line do |line|
        exit!(RESET_STATUS) if line == "\n"
        send_frame(*answer_request(JSON.parse(line, max_nesting: false)))
      end
      exit!(0)
    end

    private

    def answer_request(request)
      path = File.join(PROJECT_DIRECTORY, request['file'])
      result = request['check'] ? check_syntax(request['source'], path) : run_request(request, path)
      ['result', JSON.generate(Codec.encode_value(result), max_nesting: false)]
    rescue Exception => e # rubocop:disable Lint/RescueException
      ['exception', JSON.generate(describe_exception(e, path))]
    end

    def check_syntax(source, path)
      RubyVM::InstructionSequence.compile(source, path)
      nil
    end

    def run_request(request, path)
      Dir.chdir(WORKING_DIRECTORY)
      ENV['TZ'] = request['zone']
      Codec::INPUT_DECIMALS.clear
      step = Step.new(Codec.decode_value(request['input']), path)
      # The lambda makes `return` end the code.
      source = "lambda { |input|\n#{request['source'].sub(/^__END__$.*/m, '')}\n}"
      step.instance_exec(source, path, &EVALUATOR).call(step.input)
    end

    def describe_exception(error, path)
      message = error.message.dup.force_encoding('UTF-8').scrub
      location = /#{Regexp.escape(path)}:(\d+):/
      stack = Array(error.backtrace).reject { |frame| frame.start_with?(__dir__) }
      origin = error.is_a?(SyntaxError) && message.match?(location) ? [message] : stack
      warn "#{error.class}: #{message}", *stack.map { |frame| "  from #{frame}" } if origin.equal?(stack)
      { class: error.class.name, message: message.sub(location, '').strip, line: origin.join("\n")[location, 1].to_i }
    end

    def send_frame(kind, payload)
      @output.write("\n#{DELIMITER} #{kind} #{payload.bytesize}\n#{payload}#{DELIMITER}")
    end
  end

  # Returns in each child, or at once if the platform has no fork.
  def self.supervise_children
    while Process.respond_to?(:fork)
      trap('TERM', 'IGNORE')
      Process.kill('TERM', -Process.getpgrp) # ends the processes that the last job left
      trap('TERM', 'DEFAULT')
      child_id = fork or return
      status = Process.wait2(child_id).last
      exit!(status.exitstatus || (128 + status.termsig)) unless status.exitstatus == RESET_STATUS
    end
  end
end

# This is at the top level, so that the code sees none of the adapter's constants or variables.
Tadka::EVALUATOR = proc { |*tadka_arguments| instance_eval(*tadka_arguments, 0) }

# `sam build` installs gems here.
Gem.use_paths(Gem.dir, Gem.path + Dir.glob('vendor/bundle/ruby/*', base: Tadka::PROJECT_DIRECTORY).map do |path|
  File.join(Tadka::PROJECT_DIRECTORY, path)
end)
$stdout.sync = true
Tadka::Server.new($stdin.dup, $stdout.dup.binmode).then do |server|
  $stdin.reopen(File::NULL)
  Tadka.supervise_children
  server.serve_job
end
